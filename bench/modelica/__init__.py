"""Modelica models beside OpenModelica and CasADi."""
