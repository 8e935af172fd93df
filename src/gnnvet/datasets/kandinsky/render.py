"""Pictures of figures."""

from io import BytesIO

from PIL import Image, ImageDraw

from gnnvet.datasets.kandinsky.figures import Figure

_BACKGROUND = (215, 215, 215)
_OVERSAMPLING = 3


def render(figure: Figure, pixels: int = 224) -> bytes:
    """The figure as a PNG file."""
    side = pixels * _OVERSAMPLING
    image = Image.new("RGB", (side, side), _BACKGROUND)
    draw = ImageDraw.Draw(image)
    for thing in figure:
        centre, radius = (thing.x * side, thing.y * side), thing.size * side / 2
        if thing.shape == "circle":
            draw.circle(centre, radius, fill=thing.color)
        else:
            draw.regular_polygon((centre, radius), 3 if thing.shape == "triangle" else 4, fill=thing.color)
    file = BytesIO()
    image.reduce(_OVERSAMPLING).save(file, "PNG", compress_level=3)
    return file.getvalue()
