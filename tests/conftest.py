import os

# No test may phone home, or ask a cloud's metadata service where it is running.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    SNOWFLAKE_DISABLE_PLATFORM_DETECTION="true",
    CDK_DISABLE_CLI_TELEMETRY="true",
    CDK_DISABLE_VERSION_CHECK="true",
)
