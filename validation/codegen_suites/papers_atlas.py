"""Rules from six ATLAS searches, each with the page that states it. No task holds a yield or a limit."""

import math

from paper_spec import from_paper


@from_paper("ATLAS-SUSY-2016-07", 16)
def meff_2j_1600(met, pt1, pt2, max_eta, dphi_lead, dphi_rest, met_over_sqrt_ht, meff):
    """It returns whether an event passes the signal region Meff-2j-1600."""
    jets = pt1 > 300 and pt2 > 300 and max_eta < 1.2 and dphi_lead > 0.8 and dphi_rest > 0.4
    return jets and met > 250 and met_over_sqrt_ht > 18 and meff > 1600


@from_paper("ATLAS-SUSY-2016-07", 16)
def meff_4j_2200(pt4, max_eta, met_over_meff, aplanarity):
    """It returns whether an event passes these four cuts of the signal region Meff-4j-2200."""
    return pt4 > 100 and max_eta < 2.0 and met_over_meff > 0.25 and aplanarity > 0.04


@from_paper("ATLAS-SUSY-2016-07", 16)
def meff_6j_1800(pt6, max_eta, dphi_rest, met_over_meff, aplanarity):
    """It returns whether an event passes these cuts of the signal region Meff-6j-1800."""
    return pt6 > 100 and max_eta < 2.0 and dphi_rest > 0.2 and met_over_meff > 0.2 and aplanarity > 0.04


@from_paper("ATLAS-SUSY-2016-07", 18)
def rjr_c3(r_isr, pt_s, dphi_isr, mt_s, n_visible, max_eta):
    """It returns whether an event passes the compressed signal region RJR-C3."""
    return (
        r_isr >= 0.8
        and pt_s >= 800
        and dphi_isr >= 0.98
        and mt_s >= 200
        and n_visible >= 2
        and max_eta <= 1.4
    )


@from_paper("ATLAS-SUSY-2016-07", 7, family="objects")
def muon_overlap_cone(pt):
    """It returns the outer radius of the cone around a jet within which overlap removal discards a muon."""
    return min(0.4, 0.04 + 10 / pt)


@from_paper("ATLAS-SUSY-2016-15", 10)
def sra_category(m_first, m_second, met, mt2):
    """It returns the category of SRA whose cuts on these variables an event passes: "TT", "TW" or "T0", or
    else None. The jets are those with R = 1.2."""
    if m_first <= 120:
        return None
    if m_second > 120:
        return "TT" if met > 400 and mt2 > 400 else None
    if m_second > 60:
        return "TW" if met > 500 and mt2 > 400 else None
    return "T0" if met > 550 and mt2 > 500 else None


@from_paper("ATLAS-SUSY-2016-15", 11)
def src_window(r_isr, mt_s, pt_isr):
    """It returns which of the signal regions SRC1 to SRC5 an event is in, as a number, or None if it fails
    a cut on these variables."""
    if mt_s > 300 and pt_isr > 400 and 0.3 < r_isr < 0.8:
        return sum(r_isr > edge for edge in (0.4, 0.5, 0.6, 0.7)) + 1
    return None


@from_paper("ATLAS-SUSY-2016-15", 12)
def srd_high(dr, pt_bb, pt2, pt4, pt5, mt_min, mt_max):
    """It returns whether an event passes these cuts of SRD-high. The pair and the transverse masses are
    those of the b jets, and the paper counts jets from 0."""
    jets = pt2 > 150 and pt4 > 80 and pt5 > 60
    return jets and dr > 0.8 and pt_bb > 400 and mt_min > 350 and mt_max > 450


@from_paper("ATLAS-SUSY-2016-15", 13)
def sre(m_first, m_second, mt_min, met, ht, met_over_sqrt_ht):
    """It returns whether an event passes these cuts of the signal region SRE."""
    masses = m_first > 120 and m_second > 80 and mt_min > 200
    return masses and met > 550 and ht > 800 and met_over_sqrt_ht > 18


@from_paper("ATLAS-SUSY-2016-15", 9, family="objects")
def triggers_tau_veto(is_b_tagged, abs_eta, n_tracks, dphi):
    """It returns whether a jet is a tau candidate for which the event is vetoed."""
    return not is_b_tagged and abs_eta < 2.5 and n_tracks < 4 and dphi < math.pi / 5


@from_paper("ATLAS-SUSY-2016-15", 6, 7, family="objects")
def tracks_confirm_met(track_met, dphi):
    """It returns whether the track-based missing momentum passes the cuts against mismeasured events."""
    return track_met > 30 and dphi < math.pi / 3


@from_paper("ATLAS-SUSY-2016-24", 10)
def same_flavour_bin(mt2, mll):
    """It returns the letter of an event's exclusive same-flavour bin in the 2l+0jets channel, such as "a" for
    SR2-SF-a, or None."""
    if mt2 < 100 or mll < 111:
        return None
    if mt2 > 300:
        return "m"
    letters = "abcd" if mt2 < 150 else "efgh" if mt2 < 200 else "ijkl"
    return letters[sum(mll > edge for edge in (150, 200, 300))]


@from_paper("ATLAS-SUSY-2016-24", 11)
def sr2_high(mll, mjj, met, pt_z, pt_w, mt2):
    """It returns whether an event passes these cuts of SR2-high in the 2l+jets channel."""
    return 81 < mll < 101 and 70 < mjj < 100 and met > 250 and pt_z > 80 and pt_w > 100 and mt2 > 100


@from_paper("ATLAS-SUSY-2016-24", 13)
def slepton_bin(mll, pt_l3):
    """For an event that passes the other cuts, it returns the letter of its bin in the three-lepton channel,
    from "a" for SR3-slep-a to "e", or None. The dilepton is the SFOS pair."""
    if pt_l3 < 20 or 81.2 < mll < 101.2:
        return None
    if mll < 81.2:
        return "a" if pt_l3 < 30 else "b"
    return "c" if pt_l3 < 50 else "d" if pt_l3 < 80 else "e"


@from_paper("ATLAS-SUSY-2016-24", 15, family="weights")
def wz_weight(weight, n_jets):
    """It returns a simulated WZ event's weight times the fitted normalisation factor for its number of jets,
    in the three-lepton channel."""
    return weight * (0.94 if n_jets else 1.08)


@from_paper("ATLAS-SUSY-2017-01", 11)
def srhad_low(met, meff, mbb, mjj, mct, mt_min):
    """It returns whether an event passes these cuts of SRHad-Low."""
    return met > 200 and meff > 700 and 105 < mbb < 135 and 75 < mjj < 90 and mct > 190 and mt_min > 180


@from_paper("ATLAS-SUSY-2017-01", 14)
def one_lepton_bb_region(met, mct, mt, mbb):
    """It returns the SR1Lbb signal region whose cuts on these variables an event passes: "Low", "Medium" or
    "High", or else None."""
    if met > 200 and mct > 160 and mt > 100 and 105 < mbb < 135:
        return "Low" if mt < 140 else "Medium" if mt < 200 else "High"
    return None


@from_paper("ATLAS-SUSY-2017-01", 19)
def srss_j23(n_jets, met, mt, meff, mlj, mt2):
    """It returns whether a same-sign event without b jets passes SRSS-j23."""
    return 2 <= n_jets <= 3 and met > 100 and mt > 120 and meff > 240 and mlj < 130 and mt2 > 70


@from_paper("ATLAS-SUSY-2017-01", 21)
def dfos_1ja(met, m_near, dr):
    """It returns whether a three-lepton event with jets and no b jet passes SR3L-DFOS-1Ja."""
    return 30 < met < 100 and m_near < 60 and dr < 1.4


@from_paper("ATLAS-SUSY-2018-22", 8)
def common_preselection(met, pt1, pt2, dphi_lead, meff):
    """It returns whether an event without leptons passes the common preselection."""
    return met > 300 and pt1 > 200 and pt2 > 50 and dphi_lead > 0.2 and meff > 800


@from_paper("ATLAS-SUSY-2018-22", 12)
def passes_ggd_score(region, score):
    """It returns whether the score passes the cut of the signal region BDT-GGd1, 2, 3 or 4."""
    return score > {"1": 0.97, "2": 0.94, "3": 0.94, "4": 0.87}[str(region)]


@from_paper("ATLAS-SUSY-2018-22", 13)
def sr2j_2200(pt1, pt2, max_eta, dphi_lead, dphi_rest, met_over_sqrt_ht):
    """It returns whether an event passes these cuts of the model-independent region SR2j-2200."""
    jets = pt1 > 600 and pt2 > 50 and max_eta < 2.8
    return jets and dphi_lead > 0.4 and dphi_rest > 0.2 and met_over_sqrt_ht > 16


@from_paper("ATLAS-SUSY-2018-22", 14)
def sr6j_3400(pt1, pt6, max_eta, aplanarity, met_over_sqrt_ht):
    """It returns whether an event passes these cuts of the model-independent region SR6j-3400."""
    return pt1 > 200 and pt6 > 75 and max_eta < 2.0 and aplanarity > 0.08 and met_over_sqrt_ht > 10


@from_paper("ATLAS-SUSY-2018-31", 9)
def sra_bin(n_jets, n_b, met, pt_b, m_higgs, meff_tev):
    """It returns the bin of SRA whose cuts on these variables an event passes: "L", "M" or "H", or None."""
    if n_jets >= 6 and n_b >= 4 and met > 350 and pt_b > 200 and m_higgs > 80 and meff_tev > 1.0:
        return "L" if meff_tev < 1.5 else "M" if meff_tev < 2.0 else "H"
    return None


@from_paper("ATLAS-SUSY-2018-31", 10)
def srb(n_jets, n_b, met, m_higgs, pt1, dphi1):
    """It returns whether an event passes these cuts of the signal region SRB."""
    return n_jets >= 5 and n_b >= 4 and met > 350 and 75 < m_higgs < 175 and pt1 > 350 and dphi1 > 2.8


@from_paper("ATLAS-SUSY-2018-31", 11)
def src_bin(n_jets, n_b, met, significance):
    """It returns an event's bin of the signal region SRC, from 0 for the lowest, or None if it fails a cut on
    these variables."""
    if n_jets >= 4 and n_b >= 3 and met > 250 and significance > 22:
        return sum(significance > edge for edge in (24, 26, 28))
    return None
