def alarms_on(deployment, metric):
    alarms = deployment.all("AWS::CloudWatch::Alarm")
    return {alarm["Dimensions"][0]["Value"]: alarm for alarm in alarms if alarm["MetricName"] == metric}


def test_every_queue_has_an_alarm(deployment):
    queues = {queue["QueueName"] for queue in deployment.all("AWS::SQS::Queue")}
    dead = {name for name in queues if "-dead" in name}
    assert set(alarms_on(deployment, "ApproximateNumberOfMessagesVisible")) == dead
    assert set(alarms_on(deployment, "ApproximateAgeOfOldestMessage")) == queues - dead


def test_the_loaders_queue_age_alarm_allows_for_load_every(full):
    ages = alarms_on(full, "ApproximateAgeOfOldestMessage")
    assert ages["snowdock-prod-loader.fifo"]["Threshold"] == 7 * 3600
    assert ages["snowdock-prod-inspector"]["Threshold"] == 3600


def test_a_lookback_that_reports_nothing_raises_an_alarm(plain):
    [alarm] = alarms_on(plain, "Sweeps").values()
    assert (alarm["TreatMissingData"], alarm["Period"] * alarm["EvaluationPeriods"]) == ("breaching", 45 * 60)


def test_every_alarm_reaches_a_topic_that_cloudwatch_may_publish_to(plain):
    [policy] = plain.all("AWS::SNS::TopicPolicy")
    allowed = [found["Principal"] for found in policy["PolicyDocument"]["Statement"] if found["Effect"] == "Allow"]
    assert allowed == [{"Service": "cloudwatch.amazonaws.com"}]
    assert {tuple(alarm["AlarmActions"]) for alarm in plain.all("AWS::CloudWatch::Alarm")} == {tuple(policy["Topics"])}


def test_logs_expire(plain):
    assert {group["RetentionInDays"] for group in plain.all("AWS::Logs::LogGroup")} == {90}
