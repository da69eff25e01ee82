"""The CDK stacks and constructs."""
