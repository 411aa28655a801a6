"""The most that a file may hold or declare. docs/your-data.md states each of these."""

MAX_IMAGE_PIXELS = 2**28  # a 200-megapixel phone's photo is within it
MAX_FRAME_PIXELS = 2**26  # twice 8K
MAX_BOXES = 50_000  # of one image; WIDER FACE's most crowded has 1,968
MAX_CLASSES = 100_000
MAX_CHARACTERS = 1000  # of one line of text
MAX_FILES = 5_000_000  # of one data set
MAX_ANNOTATION_BYTES = 16 * 2**20  # of one image's labels
MAX_FILE_BYTES = 2**31 - 1  # of any other file; protobuf's limit too

MAX_PROTOTXT_BYTES = 16 * 2**20
MAX_BLOB_COUNT = 2**31 - 1  # Caffe's limit too
MAX_AXES = 32
MAX_HDF5_EXPANSION = 2000  # an array's bytes over those stored; gzip reaches 1,032 on zeros

MAX_YAML_BYTES = 2**20
MAX_YAML_EXPANSION = 8 * 2**20  # in bytes, once its aliases are written out
MAX_YAML_DEPTH = 100

MAX_CFG_BYTES = 2**20
MAX_CFG_SECTIONS = 5000
MAX_CFG_NUMBER = 2**17  # a width, a height or a number of channels
MAX_CFG_FACTOR = 32  # of upsampling or reorg, and a route's groups
