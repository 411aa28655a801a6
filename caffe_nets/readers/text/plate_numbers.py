"""The characters of Chinese licence plates."""

PROVINCES = "京津冀晋蒙辽吉黑沪苏浙皖闽赣鲁豫鄂湘粤桂琼渝川贵云藏陕甘青宁新"
SUFFIXES = "学挂警港澳领"
DIGITS, LETTERS = "0123456789", "ABCDEFGHJKLMNPQRSTUVWXYZ"
PLATE_ALPHABET = DIGITS + LETTERS + PROVINCES + SUFFIXES
LENGTHS = (7, 8)


def is_chinese_plate(text: str) -> bool:
    return len(text) in LENGTHS and text[0] in PROVINCES and all(c in PLATE_ALPHABET + "IO" for c in text)
