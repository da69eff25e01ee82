"""Narrow adapters over the AWS services."""
