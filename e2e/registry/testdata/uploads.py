import boto3, botocore.config, os, urllib.request


def client(service, *key):
    config = botocore.config.Config(signature_version="s3v4" if service == "s3" else "v4", retries={"max_attempts": 0})
    return boto3.Session(*key).client(service, endpoint_url=os.environ["AWS_ENDPOINT_URL"], config=config)


s3, name = client("s3"), "a b+c/\u00e9%~(1)/x"
s3.put_object(Bucket="user", Key=name, Body=b"x" * 3000000, Metadata={"note": "two  spaces"})
s3.put_object(Bucket="user", Key=name, Body=b"with a trailer", ChecksumAlgorithm="CRC32")
s3.put_object(Bucket="user", Key="empty")
urllib.request.urlopen(s3.generate_presigned_url("put_object", {"Bucket": "user", "Key": name}, HttpMethod="POST"), b"presigned")
role = client("sts").assume_role(RoleArn="arn:aws:iam::123456789012:role/r", RoleSessionName="test")["Credentials"]
client("s3", role["AccessKeyId"], role["SecretAccessKey"], role["SessionToken"]).put_object(Bucket="role", Key="k", Body=b"as the role")
print(role, "all signed")
