"""Images with boxes or quadrilaterals."""
