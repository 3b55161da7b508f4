"""Measure a page in a browser."""

# Paints the backgrounds of an element's ancestors, then its colour, to resolve any CSS colour to RGB.
_CONTRAST_SCRIPT = """(elements, property) => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => (value / 255) ** 2.2);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const paintBackground = (element) => {
    if (!element) return paint("white");
    paintBackground(element.parentElement);
    return paint(getComputedStyle(element).backgroundColor);
  };
  return elements.map((element) => {
    const ratio = paintBackground(element) / paint(getComputedStyle(element)[property]);
    return Math.max(ratio, 1 / ratio);
  });
}"""


def measure_contrast(page, selector, css_property="color"):
    """Return the lowest contrast ratio of `css_property` to the background, among matches of `selector`."""
    return min(page.locator(selector).evaluate_all(_CONTRAST_SCRIPT, css_property))
