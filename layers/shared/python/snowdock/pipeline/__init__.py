"""A file's way from S3 to its table. Each subfolder is one Lambda function; the modules here are shared by them."""
