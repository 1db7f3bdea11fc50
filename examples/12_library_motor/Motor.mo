model Motor "A DC motor with a flywheel and a dry bearing, switched on, down and off"
  import Modelica.Electrical.Analog;
  import Modelica.Mechanics.Rotational;

  Analog.Sources.TableVoltage supply(
    table = [0, 0; 0.1, 0; 0.1, 12; 0.8, 12; 0.8, 5; 1.4, 5; 1.4, 0; 2, 0]);
  Analog.Basic.Resistor winding(R = 1);
  Analog.Basic.Inductor coil(L = 0.01, i(start = 0, fixed = true));
  Analog.Basic.RotationalEMF emf(k = 0.1);
  Analog.Basic.Ground ground;
  Rotational.Components.Inertia wheel(
    J = 0.001, phi(start = 0, fixed = true), w(start = 0, fixed = true));
  Rotational.Components.BearingFriction bearing(tau_pos = [0, 0.01]);
equation
  connect(supply.p, winding.p);
  connect(winding.n, coil.p);
  connect(coil.n, emf.p);
  connect(emf.n, supply.n);
  connect(supply.n, ground.p);
  connect(emf.flange, wheel.flange_a);
  connect(wheel.flange_b, bearing.flange_a);
  annotation(experiment(StopTime = 2));
end Motor;
