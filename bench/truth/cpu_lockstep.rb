# frozen_string_literal: true

# Its period is exactly a millisecond, so a timer with a round period keeps finding it in one phase.
require_relative "truth"

def compute_until(moment)
  Truth.compute(200) until Truth.now >= moment
end

def phase_early(millisecond) = compute_until(millisecond + 0.0003)
def phase_late(millisecond) = compute_until(millisecond + 0.001)

Truth.repeat do
  millisecond = Truth.now.floor(3)
  Truth.time(:cpu, :phase_early, millisecond)
  Truth.time(:cpu, :phase_late, millisecond)
end
Truth.report
