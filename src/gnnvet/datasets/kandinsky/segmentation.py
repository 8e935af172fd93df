"""Finds the objects of a figure in its picture, whatever its size and its background."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError
from scipy import ndimage

from gnnvet.arrays import Array
from gnnvet.datasets.kandinsky.figures import COLORS, MAX_OBJECTS, Figure, Object
from gnnvet.errors import InputError, needs

with needs("images", "Pictures"):
    from skimage.feature import peak_local_max
    from skimage.measure import label, regionprops

MAX_PIXELS = 25_000_000
_SIDE, _SPECK, _APART, _FITS = 800, 9, 110, 0.8
"""Larger pictures are reduced to about that side. Colours that are nearer than ``_APART`` are one."""
_FORMS = {("circle", 1.0): 0.5, ("square", 1.0): 0.5, ("triangle", 1.0): 0.309, ("triangle", 0.866): 0.289}
"""Each shape with its height over its width, and the radius of the largest circle in it over its width."""


class _Shape(NamedTuple):
    name: str
    x: float
    y: float
    """The middle of its box, in pixels."""
    width: float
    height: float

    def covers(self, rows: Array, cells: Array) -> Array:
        across, down = np.abs(cells + 0.5 - self.x) * 2 / self.width, (rows + 0.5 - self.y) * 2 / self.height
        if self.name == "circle":
            return across**2 + down**2 <= 1
        return (np.abs(down) <= 1) & (across <= (1 if self.name == "square" else (down + 1) / 2))


def segment(path: Path) -> tuple[Figure, int]:
    """The objects, with positions and widths as shares of the picture's side; and that side in pixels."""
    pixels = _pixels(path)
    names, classes = _colours(pixels)
    regions = [region for region in regionprops(label(classes, connectivity=1)) if region.area >= _SPECK]
    if not 0 < len(regions) <= MAX_OBJECTS:
        raise InputError(f"it shows {len(regions)} objects; a figure has 1 to {MAX_OBJECTS}")
    objects, (height, width) = [], classes.shape
    for region in regions:
        colour = names[classes[tuple(region.coords[0])]]
        for shape in _shapes(region.slice, region.image, classes):
            # An equilateral triangle is placed by its centre, and the paper's taller one by its box.
            y = shape.y + shape.height / 6 * (shape.name == "triangle" and shape.height < 0.93 * shape.width)
            place = (shape.width / max(width, height), shape.x / width, y / height)
            objects.append(Object(shape.name, colour, *(round(float(value), 4) for value in place)))
    if not objects:
        raise InputError("it shows no circle, square or triangle")
    return tuple(sorted(objects, key=lambda thing: (thing.y, thing.x))), min(width, height)


def _pixels(path: Path) -> Array:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            opaque = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    except Image.DecompressionBombError as error:
        raise InputError(f"it has more than {MAX_PIXELS:,} pixels, which is the limit") from error
    except UnidentifiedImageError as error:
        raise InputError("not a picture") from error
    return np.asarray(opaque.reduce(max(max(opaque.size) // _SIDE, 1)), dtype=np.int64)


def _colours(pixels: Array) -> tuple[list[str], Array]:
    """The background and the colours that fill areas. A pixel on a rim goes to the one that it has most of."""
    codes = pixels @ [1 << 16, 1 << 8, 1]
    distinct, inverse = np.unique(codes, return_inverse=True)
    rgb, inverse = (distinct[:, None] >> [16, 8, 0]) & 255, inverse.reshape(codes.shape)
    frame = np.concatenate([inverse[0], inverse[-1], inverse[:, 0], inverse[:, -1]])
    grey = pixels.sum(axis=2)
    flat = np.bincount(inverse[ndimage.morphological_gradient(grey, 3) < 40], minlength=len(rgb))
    palette = [rgb[np.bincount(frame).argmax()]]
    for place in np.argsort(-flat, kind="stable")[: np.count_nonzero(flat)]:
        if len(palette) < 32 and np.linalg.norm(palette - rgb[place], axis=1).min() > _APART:
            palette.append(rgb[place])
    ways, seen = np.array(palette[1:]).reshape(-1, 3) - palette[0], rgb - palette[0]
    shares = (seen @ ways.T / (ways**2).sum(axis=1)).clip(0, 1)
    errors = np.linalg.norm(seen[:, None] - shares[..., None] * ways, axis=2)
    best = errors.argmin(axis=1) if len(ways) else None
    classes = np.zeros(len(rgb), dtype=int) if best is None else (best + 1) * (shares[range(len(rgb)), best] > 0.5)
    near = [[name for name, pure in COLORS.items() if np.linalg.norm(colour - pure) < _APART] for colour in palette]
    names = [own[0] if own else "#{:02x}{:02x}{:02x}".format(*c) for own, c in zip(near, palette, strict=True)]
    return names, classes[inverse]


def _shapes(box: tuple[slice, slice], inside: Array, classes: Array) -> Iterator[_Shape]:
    """One shape that fills the region, or else several that touch or overlap there. A thin rim is none."""
    (height, width), (top, left) = inside.shape, (part.start for part in box)
    depth = ndimage.distance_transform_edt(np.pad(inside, 1))
    if depth.max() < 2:
        return
    rows, cells = np.ogrid[box]
    fits: dict[_Shape, float] = {}
    for name, ratio in _FORMS:
        # The tip of a triangle is thinner than a pixel, so its area tells its size better than its box.
        shape = _Shape(name, left + width / 2, top + height / 2, width, height)
        covered = shape.covers(rows, cells)
        misses = (covered ^ inside).sum() / (2 * (width + height))
        fits[shape] = misses if abs(height - ratio * width) <= 2 + 0.04 * width else fits.get(shape, np.inf)
    best = min(fits, key=fits.__getitem__)
    if fits[best] < _FITS:
        yield best
        return
    rows, cells = np.ogrid[: classes.shape[0], : classes.shape[1]]
    left_over = np.zeros(classes.shape, dtype=bool)
    left_over[box] = inside
    peaks = peak_local_max(depth, min_distance=3, threshold_abs=2, exclude_border=False, num_peaks=12)
    while ndimage.binary_erosion(left_over, iterations=2).any():
        worth = left_over - 4.0 * (classes == 0)
        starts = (
            _Shape(
                name,
                left + x - 0.5,
                top + y - 0.5 + (radius - ratio * size / 2) * (name == "triangle"),
                size,
                ratio * size,
            )
            for (y, x), ((name, ratio), share) in product(peaks.tolist(), _FORMS.items())
            for radius in [depth[y, x] - 0.5]
            for size in [radius / share]
        )
        gain, shape = max(_climbed(start, worth) for start in starts)
        if gain < _SPECK:
            return
        left_over &= ~shape.covers(rows, cells)
        yield shape


def _climbed(shape: _Shape, worth: Array) -> tuple[float, _Shape]:
    """Moves and scales a shape while the worth of the pixels under it rises."""

    def gain(shape: _Shape) -> float:
        y, x = (slice(max(int(mid - shape.width), 0), max(int(mid + shape.width), 0)) for mid in (shape.y, shape.x))
        window = worth[y, x]
        rows, cells = np.ogrid[y.start : y.start + window.shape[0], x.start : x.start + window.shape[1]]
        return float(window[shape.covers(rows, cells)].sum())

    best = (gain(shape), shape)
    for step in (2, 1, 0.5):
        while True:
            name, x, y, width, height = best[1]
            sizes = [size for size in (width - 2 * step, width, width + 2 * step) if size > 2]
            moves = product((x - step, x, x + step), (y - step, y, y + step), sizes)
            better = max(
                (gain(moved), moved) for moved in (_Shape(name, a, b, w, w * height / width) for a, b, w in moves)
            )
            if better[0] <= best[0]:
                break
            best = better
    return best
