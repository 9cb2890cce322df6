import boto3, botocore.exceptions, os


def attempt(service, operation, **arguments):
    client = boto3.client(service, endpoint_url=os.environ["AWS_ENDPOINT_URL"])
    try:
        getattr(client, operation)(**arguments)
        print(operation, "is done")
    except botocore.exceptions.ClientError as error:
        print(operation, "says", error.response["Error"]["Message"])


attempt("s3", "abort_multipart_upload", Bucket="user", Key="k", UploadId="1")
attempt("s3", "delete_objects", Bucket="user", Delete={"Objects": [{"Key": "a"}, {"Key": "b"}]})
attempt("ec2", "terminate_instances", InstanceIds=["i-1"])
attempt("iam", "delete_user", UserName="u")
attempt("dynamodb", "delete_table", TableName="table")
attempt("lambda", "delete_function", FunctionName="f")
