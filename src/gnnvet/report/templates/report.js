"use strict";

document.documentElement.classList.add("scripted");

const slider = document.getElementById("threshold");
function followSlider() {
  const panels = [...document.querySelectorAll("[data-step]")];
  for (const panel of panels) panel.hidden = panel.dataset.step !== slider.value;
  const words = panels.find((panel) => !panel.hidden).dataset.words;
  document.getElementById("threshold-words").textContent = words;
  slider.setAttribute("aria-valuetext", words);
}
if (slider) {
  slider.addEventListener("input", followSlider);
  followSlider();
}

const preview = document.getElementById("expect-text");
function followMarks() {
  const sections = [...document.querySelectorAll(".marks input:checked")].map((input) => input.dataset.section);
  preview.textContent = [preview.dataset.given, ...sections.filter(Boolean)].join("\n");
  const count = sections.filter(Boolean).length;
  document.getElementById("marked").textContent = `${count} ${count === 1 ? "discovery is" : "discoveries are"} marked.`;
}
if (preview) {
  for (const marks of document.querySelectorAll(".marks")) marks.addEventListener("change", followMarks);
  document.getElementById("download").addEventListener("click", () => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([preview.textContent], { type: "application/toml" }));
    link.download = "expect.toml";
    link.click();
  });
  followMarks();
}

addEventListener("beforeprint", () => {
  for (const part of document.querySelectorAll("details.printed")) part.open = true;
});
