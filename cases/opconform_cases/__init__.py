"""One declaration per op, and the input builders and judges that the declarations share."""
