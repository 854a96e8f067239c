"""The several ways in which files name a colour, as `RRGGBB`."""

import colorsys

_BASIC = "000000 FFFFFF FF0000 00FF00 0000FF FFFF00 FF00FF 00FFFF "
PALETTE = (
    _BASIC * 2 + "800000 008000 000080 808000 800080 008080 C0C0C0 808080 9999FF 993366 FFFFCC CCFFFF 660066 FF8080 "
    "0066CC CCCCFF 000080 FF00FF FFFF00 00FFFF 800080 800000 008080 0000FF 00CCFF CCFFFF CCFFCC FFFF99 99CCFF FF99CC "
    "CC99FF FFCC99 3366FF 33CCCC 99CC00 FFCC00 FF9900 FF6600 666699 969696 003366 339966 003300 333300 993300 993366 "
    "333399 333333"
).split()


def hex_color(text: str | None) -> str:
    """From `#rrggbb` or `AARRGGBB`; empty for anything else."""
    digits = (text or "").strip().upper()[-6:]
    return digits if len(digits) == 6 and not digits.strip("0123456789ABCDEF") else ""


def text_color(color: str) -> str:
    return "" if color == "000000" else color


def tinted(color: str, tint: float) -> str:
    if not color or not tint or abs(tint) > 1:
        return color
    red, green, blue = (part / 255 for part in bytes.fromhex(color))
    hue, light, saturation = colorsys.rgb_to_hls(red, green, blue)
    light = light * (1 + tint) if tint < 0 else light + (1 - light) * tint
    return bytes(round(part * 255) for part in colorsys.hls_to_rgb(hue, light, saturation)).hex().upper()
