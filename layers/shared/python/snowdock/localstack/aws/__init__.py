"""The stand-in for AWS, which is ministack, and the CDK command line that deploys to it."""
