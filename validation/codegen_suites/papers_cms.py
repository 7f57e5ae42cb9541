"""Rules from ten CMS searches, each with the page that states it. No task holds a yield or a limit."""

from paper_spec import from_paper


@from_paper("CMS-EXO-17-021", 6)
def boosted_selection(ht, mass_asymmetry, tau21, tau32, delta_eta):
    """It returns whether an event passes these cuts of the inclusive boosted search."""
    return ht > 900 and mass_asymmetry < 0.1 and tau21 < 0.45 and tau32 > 0.57 and delta_eta < 1.5


@from_paper("CMS-EXO-17-021", 6)
def resolved_selection(pt4, ht, mass_asymmetry, delta_eta, delta):
    """It returns whether an event passes these cuts of the inclusive resolved search."""
    return pt4 > 80 and ht > 900 and mass_asymmetry < 0.1 and delta_eta < 1.0 and delta > 200


@from_paper("CMS-SUS-16-033", 8)
def kinematic_interval(mht, ht):
    """It returns the number of an event's search interval in missing HT and HT, as a string, or None."""
    if mht > 750:
        return "10" if ht > 1500 else "9" if ht > 750 else None
    if mht > 500:
        return "8" if ht > 1000 else "7" if ht > 500 else None
    if mht > 350:
        return "6" if ht > 1000 else "5" if ht > 500 else "4" if ht > 350 else None
    if mht > 300:
        return "3" if ht > 1000 else "2" if ht > 500 else "1" if ht > 300 else None
    return None


@from_paper("CMS-SUS-16-033", 6, family="variables")
def isolation_radius(pt):
    """It returns the radius of a lepton's isolation cone."""
    return min(0.2, max(0.05, 10 / pt))


@from_paper("CMS-SUS-16-033", 6)
def jets_avoid_mht(dphi1, dphi2, dphi3, dphi4):
    """It returns whether an event with four jets passes the cuts on their azimuthal angles to missing HT."""
    return min(dphi1, dphi2) > 0.5 and min(dphi3, dphi4) > 0.3


@from_paper("CMS-SUS-16-033", 9, family="weights")
def isr_weight(weight, has_many_isr_jets):
    """It returns a simulated event's weight times the central correction for initial-state radiation."""
    return weight * (0.51 if has_many_isr_jets else 0.92)


@from_paper("CMS-SUS-16-034", 10)
def strong_on_z_region(n_jets, n_b, ht, mt2):
    """It returns the strong-production on-Z signal region whose cuts on these variables an event passes:
    "A", "B" or "C", with or without b tags, or else None."""
    if n_jets < 2 or mt2 < (100 if n_b else 80):
        return None
    if n_jets >= 6:
        return "C"
    return None if ht < (200 if n_b else 500) else "A" if n_jets <= 3 else "B"


@from_paper("CMS-SUS-16-035", 9)
def low_low_region(n_b, mt_min, ht, met):
    """It returns the signal region of an event of the LL selection with two jets, such as "SR1", or None."""
    if ht < 300 or met < 50:
        return None
    if mt_min > 120:
        return "SR8"
    if n_b >= 3:
        return "SR7"
    return (["SR2", "SR4", "SR6"] if met > 200 else ["SR1", "SR3", "SR5"])[n_b]


@from_paper("CMS-SUS-16-037", 5)
def mj_mt_region(mj, mt):
    """It returns an event's region in the plane of MJ and mT, "R1" to "R4", or None."""
    if mj < 250:
        return None
    return ("R4" if mj > 400 else "R3") if mt > 140 else "R2" if mj > 400 else "R1"


@from_paper("CMS-SUS-16-041", 6, family="objects")
def is_tightly_isolated(is_electron, isolation, pt_ratio, pt_rel):
    """It returns whether a lepton passes the tight isolation, which combines these three variables."""
    if is_electron:
        return isolation < 0.12 and (pt_ratio > 0.76 or pt_rel > 7.2)
    return isolation < 0.16 and (pt_ratio > 0.69 or pt_rel > 6.0)


@from_paper("CMS-SUS-16-041", 9)
def off_z_super_region(n_b, mt_min, ht, met):
    """It returns the super signal region of an off-Z event, such as "SSR1", or None."""
    if mt_min < 120:
        return None
    if n_b <= 2:
        return "SSR1" if ht >= 200 and met >= 250 else None
    return "SSR2" if ht >= 60 and met >= 50 else None


@from_paper("CMS-SUS-16-042", 9, family="variables")
def replacement_jet_pt(pt):
    """To emulate a lost lepton, a lepton of a dilepton event is replaced by a jet. It returns that jet's
    pT."""
    return pt * 2 / 3


@from_paper("CMS-SUS-16-043", 5, family="objects")
def lepton_is_accepted(is_electron, pt, abs_eta):
    """It returns whether a lepton passes the kinematic cuts on the one selected lepton."""
    return (pt > 30 and abs_eta < 1.44) if is_electron else (pt > 25 and abs_eta < 2.1)


@from_paper("CMS-SUS-16-043", 9)
def wh_signal_bin(mbb, met, mt, mct):
    """It returns an event's signal region, "low" or "high" by its missing momentum, or None if it fails a cut
    on these variables."""
    if 90 < mbb < 150 and met > 125 and mt > 150 and mct > 170:
        return "high" if met > 200 else "low"
    return None


@from_paper("CMS-SUS-16-046", 8, family="variables")
def st_gamma_bin(met, pt_photons):
    """It computes S_T^gamma, and returns its signal bin, from 0 for the lowest, or None below that."""
    total = met + pt_photons
    return sum(total > edge for edge in (800, 1000, 1300)) if total > 600 else None


@from_paper("CMS-SUS-16-046", 9, family="weights")
def background_weight(weight, is_gamma_jets):
    """It returns a simulated background event's weight times the scale factor from the control region's
    fit."""
    return weight * (1.83 if is_gamma_jets else 0.87)


@from_paper("CMS-SUS-16-051", 7, family="variables")
def topness_sum(w_residual, top_residual):
    """It returns the function S whose minimum gives the modified topness."""
    return w_residual * w_residual / 5**4 + top_residual * top_residual / 15**4


@from_paper("CMS-SUS-16-051", 6, family="objects")
def is_veto_track(pt, abs_eta, pt_cone):
    """It returns whether a charged candidate counts as a veto track in the preselection."""
    return pt > 10 and abs_eta < 2.4 and pt_cone < min(0.1 * pt, 6.0)


@from_paper("CMS-SUS-16-051", 7)
def few_jets_met_bin(mlb, met):
    """For an event with 2 or 3 jets and high topness, it returns the bin in missing momentum of the standard
    selection, from 0 for the lowest, or None below that."""
    edges = (450, 600) if mlb > 175 else (350, 450, 600)
    return sum(met > edge for edge in edges) if met > 250 else None
