# Every command and flag of the first release. It runs in a copy of ../format1.
set -euo pipefail
"$SALTUS" --version
"$SALTUS" run modelica.toml --out a --set parameters.k=1 --threads 1 --json --strict
test "$(head -1 a/trace.csv)" = time,inflow,h
"$SALTUS" grad modelica.toml --mode adjoint
"$SALTUS" grad modelica.toml --mode tangent
"$SALTUS" fit modelica.toml --starts 2 --profile
"$SALTUS" fit modelica.toml --global --set fit.time_limit=0.1
"$SALTUS" check modelica.toml
"$SALTUS" sweep modelica.toml
"$SALTUS" train modelica.toml
"$SALTUS" bound modelica.toml --set bound.pieces=1
"$SALTUS" prove modelica.toml --set 'prove.always=h < 4'
"$SALTUS" inspect tank.mo
"$SALTUS" export tank.mo --fmu tank.fmu
"$SALTUS" export model.surrogate --onnx again.onnx
