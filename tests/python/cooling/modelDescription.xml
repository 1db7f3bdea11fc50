<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="3.0" modelName="Cooling" instantiationToken="cooling">
  <ModelExchange modelIdentifier="cooling" providesAdjointDerivatives="true"/>
  <DefaultExperiment stopTime="1"/>
  <ModelVariables>
    <Float64 name="time" valueReference="0" causality="independent"/>
    <Float64 name="k" valueReference="1" causality="parameter" variability="fixed" start="1 2">
      <Dimension start="2"/>
    </Float64>
    <Float64 name="air" valueReference="2" causality="input" start="20"/>
    <Float64 name="T" valueReference="3" causality="output" initial="exact" start="80 50">
      <Dimension start="2"/>
    </Float64>
    <Float64 name="der(T)" valueReference="4" derivative="3">
      <Dimension start="2"/>
    </Float64>
  </ModelVariables>
  <ModelStructure>
    <Output valueReference="3" dependencies="3"/>
    <ContinuousStateDerivative valueReference="4"/>
    <InitialUnknown valueReference="4"/>
  </ModelStructure>
</fmiModelDescription>
