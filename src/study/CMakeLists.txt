find_package(tomlplusplus REQUIRED)
saltus_module(study INTERNAL USES modelica fit report LINKS tomlplusplus::tomlplusplus)
