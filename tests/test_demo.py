import json


def test_the_demo_tells_three_accurate_models_apart(tmp_path, command):
    assert command("demo", "--out", tmp_path).code == 0
    reports = {
        name: json.loads((tmp_path / name / "report.json").read_text()) for name in ("sound", "blind", "shortcut")
    }
    assert all(r["model"]["accuracy"] >= 0.98 and r["model"]["held_out"] for r in reports.values())
    assert [r["passed"] for r in reports.values()] == [True, False, False]
    sound, blind, shortcut = (r["concepts"] for r in reports.values())
    assert [concept["verdict"] for concept in sound] == ["used"]
    conditions = {condition["literal"]: condition["verdict"] for condition in blind[0]["conditions"]}
    assert (conditions["same_y(A, B)"], conditions["mirrored_x(A, B)"]) == ("unused", "used")
    assert (shortcut[1]["role"], shortcut[1]["rule"], shortcut[1]["supports"]) == (
        "discovered",
        "color(A, red)",
        "true",
    )
