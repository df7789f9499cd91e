#pragma once

namespace cumatrix {

/// Asks for the next few megabytes of heap in huge pages, where the system has them: faulting in small
/// ones is a fifth of a warm plan's time. Call it before any thread starts.
void prefer_huge_pages();

}  // namespace cumatrix
