// Writes src/generated from the daemon's proto: the types, and the schema that the bundle embeds.
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import protobuf from "protobufjs";

const proto = "../../proto/parcai/v1/parcai.proto";
const shapes = ["--longs=Number", "--enums=String", "--defaults", "--oneofs"];

rmSync("src/generated", { recursive: true, force: true });
execFileSync("proto-loader-gen-types", [...shapes, "--grpcLib=@grpc/grpc-js", "--outDir=src/generated", proto], { stdio: "inherit" });
writeFileSync("src/generated/schema.json", JSON.stringify(protobuf.loadSync(proto)));
