instructions: "Replace each 30 with the expected signal events. Keep everything else as it is. The last bin also takes all events above its upper edge."
description: "sus-16-046_sim-TChiWg: CMS-SUS-16-046, region SR"
target: TChiWg_700
region: SR
cm_energy_gev: 13000.0
luminosity_fb: 35.9
---
independent_variables:
- header: {name: STgamma, units: GeV}
  values:
  - {low: 600.0, high: 800.0}
  - {low: 800.0, high: 1000.0}
  - {low: 1000.0, high: 1300.0}
  - {low: 1300.0, high: 1600.0}
dependent_variables:
- header: {name: TChiWg_700, units: Events}
  values:
  - {value: 30}
  - {value: 30}
  - {value: 30}
  - {value: 30}
