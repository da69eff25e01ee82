from tests.infra.templates import ACCOUNT, KEY, REGION, synthesize

STATEFUL = {"AWS::DynamoDB::Table", "AWS::S3::Bucket"}
QUEUES = {
    "HandshakeQueueDead75BF6C60",
    "HandshakeQueueLiveD0127604",
    "InspectorQueueDead956A9472",
    "InspectorQueueLiveA3A5F729",
    "LoaderQueueDead00951D33",
    "LoaderQueueLiveF258A641",
    "LookbackQueueDead60D7C538",
    "LookbackQueueLiveCB2CC8D9",
    "NotifierQueueDeadB67F14DA",
    "NotifierQueueLiveBAF9F961",
}
LAUNCHER_QUEUES = {"LauncherQueueDeadAE146922", "LauncherQueueLive2D9AFCE3"}


def logical_ids(deployment, kinds):
    return {name for name, resource in deployment.resources.items() if resource["Type"] in kinds}


def test_logical_ids_of_state_never_change(plain, full):
    assert logical_ids(plain, STATEFUL) == {"LedgerB7379752", "Bucket83908E77"}
    assert logical_ids(full, STATEFUL) == {"LedgerB7379752"}


def test_logical_ids_of_queues_never_change(deployment):
    # A queue under a new id would have the same name as the old queue, which fails the deploy.
    assert logical_ids(deployment, {"AWS::SQS::Queue"}) >= QUEUES


def test_logical_ids_of_the_launchers_queues_never_change(tmp_path):
    with_jobs = synthesize(tmp_path, jobs={"nightly": {"steps": [{"sql": "scripts/nightly.sql"}]}})
    assert logical_ids(with_jobs, {"AWS::SQS::Queue"}) >= QUEUES | LAUNCHER_QUEUES


def test_destroy_keeps_state_and_compute_has_none(plain):
    for name in logical_ids(plain, STATEFUL):
        resource = plain.state["Resources"][name]
        assert (resource["DeletionPolicy"], resource["UpdateReplacePolicy"]) == ("RetainExceptOnCreate", "Retain")


def test_stacks_share_no_exports(deployment):
    # An export in use cannot change, which would block a move from snowdock's own bucket to an existing one.
    assert "Fn::ImportValue" not in deployment.compute_file.read_text()


def test_ledger_can_be_restored_to_any_moment(plain):
    [ledger] = plain.all("AWS::DynamoDB::Table")
    assert ledger["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]


def test_a_new_bucket_is_private_versioned_and_never_expires_files(plain):
    [bucket] = plain.all("AWS::S3::Bucket")
    assert bucket["BucketName"] == f"snowdock-dev-{ACCOUNT}-{REGION}"
    assert all(bucket["PublicAccessBlockConfiguration"].values())
    assert bucket["VersioningConfiguration"] == {"Status": "Enabled"}
    assert [set(rule) for rule in bucket["LifecycleConfiguration"]["Rules"]] == [
        {"AbortIncompleteMultipartUpload", "Status"}
    ]


def test_a_new_bucket_uses_the_given_key(tmp_path):
    [bucket] = synthesize(tmp_path, kms_key=KEY).all("AWS::S3::Bucket")
    [rule] = bucket["BucketEncryption"]["ServerSideEncryptionConfiguration"]
    assert rule["ServerSideEncryptionByDefault"] == {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": KEY}
