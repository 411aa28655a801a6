"""A data set for each kind of split key. Its files are byte-identical on every platform."""

import hashlib

from support.tools import write

VOC_XML = (
    "<annotation><object><name>cat</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    "</object></annotation>"
)


def write_split_cases():
    """The readers decode no image, so each file holds a hash of its path."""
    paths = []
    for index in range(20):
        write(f"boxes/{index}.xml", VOC_XML)
        write(f"texts/{index}.gt.txt", "word")
        write(f"pooled/val/{index}.xml", VOC_XML)
        paths += [f"boxes/{index}.jpg", f"texts/{index}.png", f"pooled/val/{index}.jpg", f"faces/{index}.jpg"]
        paths += [f"masks/images/{index}.jpg", f"masks/masks/{index}.png", f"clips/{'ab'[index % 2]}/{index}.avi"]
        paths += [f"people/{index}/{index}.jpg", f"people/{index}/other.jpg"]
    write("faces/labels.csv", "image,gender\n" + "".join(f"{index}.jpg,male\n" for index in range(20)))
    for path in paths:
        write(path, hashlib.sha256(path.encode()).hexdigest())
