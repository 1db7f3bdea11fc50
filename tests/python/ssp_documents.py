"""The documents of a small SSP system: a tank in a room, and a gauge."""

UNITS = """<ssd:Units>
  <ssc:Unit name="K"><ssc:BaseUnit K="1"/></ssc:Unit>
  <ssc:Unit name="degC"><ssc:BaseUnit K="1" offset="273.15"/></ssc:Unit>
  <ssc:Unit name="s"><ssc:BaseUnit s="1"/></ssc:Unit>
  <ssc:Unit name="ms"><ssc:BaseUnit s="1" factor="0.001"/></ssc:Unit>
</ssd:Units>"""
SPACES = " ".join(
    f'xmlns:{short}="http://ssp-standard.org/SSP1/SystemStructure{long}"'
    for short, long in [
        ("ssd", "Description"),
        ("ssc", "Common"),
        ("ssv", "ParameterValues"),
        ("ssm", "ParameterMapping"),
    ]
)


def values(*rows):
    listed = "".join(
        f'<ssv:Parameter name="{name}"><ssv:Real value="{value}" unit="{unit}"/></ssv:Parameter>\n'
        for name, value, unit in rows
    )
    return (
        f'<ssv:ParameterSet {SPACES} version="1.0" '
        f'name="a"><ssv:Parameters>\n{listed}</ssv:Parameters></ssv:ParameterSet>'
    )


def inline(*rows):
    inner = f"<ssd:ParameterValues>{values(*rows)}</ssd:ParameterValues>"
    return f"<ssd:ParameterBinding>{inner}</ssd:ParameterBinding>"


STRUCTURE = f"""<?xml version="1.0" encoding="UTF-8"?>
<ssd:SystemStructureDescription {SPACES} version="1.0" name="Plant">
<ssd:System name="root">
  <ssd:ParameterBindings>
    <ssd:ParameterBinding source="resources/my%20values.ssv" prefix="room."/>
    <ssd:ParameterBinding source="resources/catalogue.ssv">
      <ssd:ParameterMapping source="resources/names.ssm"/>
    </ssd:ParameterBinding>
  </ssd:ParameterBindings>
  <ssd:Elements>
    <ssd:Component name="gauge" source="resources/gauge.fmu"/>
    <ssd:System name="room">
      <ssd:Connectors>
        <ssd:Connector name="air" kind="input"><ssc:Real unit="degC"/></ssd:Connector>
        <ssd:Connector name="T" kind="output"><ssc:Real/></ssd:Connector>
      </ssd:Connectors>
      <ssd:Elements>
        <ssd:Component name="tank" source="resources/tank.fmu">
          <ssd:ParameterBindings>
            {inline(("tau", 7, "s"), ("first", 80, "degC"))}
          </ssd:ParameterBindings>
        </ssd:Component>
      </ssd:Elements>
      <ssd:Connections>
        <ssd:Connection startConnector="air" endElement="tank" endConnector="outside"/>
        <ssd:Connection startConnector="T" endElement="tank" endConnector="T"/>
      </ssd:Connections>
    </ssd:System>
  </ssd:Elements>
  <ssd:Connections>
    <ssd:Connection startElement="room" startConnector="T"
      endElement="gauge" endConnector="reading">
      <ssc:LinearTransformation factor="1.8" offset="32"/>
    </ssd:Connection>
  </ssd:Connections>
</ssd:System>
{UNITS}
<ssd:DefaultExperiment stopTime="1"/>
</ssd:SystemStructureDescription>
"""
MAPPING = f"""<ssm:ParameterMapping {SPACES} version="1.0">
  <ssm:MappingEntry source="percent" target="gauge.gain">
    <ssc:LinearTransformation factor="0.01"/>
  </ssm:MappingEntry>
</ssm:ParameterMapping>"""
RESOURCES = {
    "my values.ssv": values(("tank.tau", 500, "ms"), ("air", 20, "degC")),
    "catalogue.ssv": values(("percent", 50, ""), ("unused", 1, "")),
    "names.ssm": MAPPING,
}
