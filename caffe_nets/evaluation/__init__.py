"""Running trained nets on images, scoring them, and pictures of the results."""
