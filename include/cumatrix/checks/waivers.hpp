#pragma once

#include "cumatrix/checks/finding.hpp"
#include "cumatrix/model/plan.hpp"

// The one place where waivers and acceptances meet findings. Here "waiver" means either.
namespace cumatrix::checks {

/// Whether it is for that kind and package, whatever its date.
bool covers(const Exemption& waiver, const Finding& finding);

/// The waiver that holds on `today` and covers the finding; null if there is none.
const Exemption* waiver_for(const std::vector<Exemption>& waivers, const Finding& finding, Date today);

/// Whether a waiver names this finding, and lets the cell run in spite of it.
bool runs_in_spite_of(const Cell& cell, const Finding& finding, Date today);

/// For cells that have verdicts. A problem that a cell runs in spite of becomes a warning or, if it is
/// accepted, a note; any other waiver keeps a blocked cell from failing the plan. One that has expired
/// waives nothing, and one that is not needed gets a warning.
void apply_waivers(std::vector<Cell>& cells, Date today);

Finding expiry_of(const Exemption& waiver);
/// Blocks a cell that was planned on an earlier day, or by a recording, under a waiver that has ended since.
void end_waivers(Cell& cell, Date today);

/// For the findings of a release as a whole: an accepted problem becomes a warning, and a warning goes.
void apply_acceptances(Plan& plan, const std::vector<Exemption>& acceptances);

/// The names that `accept`, or else `waive`, may give.
std::vector<std::string> excusable_kinds(bool by_acceptance);

/// Of "KIND[:PACKAGE]", as typed after --accept. Throws InputError.
Exemption parse_acceptance(std::string_view text);

/// The problem with its other ways out after its fixes. No waiver reaches a gate's `own` findings.
Finding with_ways_out(Finding problem, bool gates_own);

}  // namespace cumatrix::checks
