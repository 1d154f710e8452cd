# frozen_string_literal: true

# One phase makes short system calls, each of which gives up the GVL, and the other only computes.
require_relative "truth"

SINK = File.open(File::NULL, "w")

def phase_calls = 200.times { SINK.syswrite("x") && File.stat(__FILE__) }
def phase_compute = Truth.compute(60_000)

Truth.repeat(share: 2) do
  Truth.time(:cpu, :phase_calls)
  Truth.time(:cpu, :phase_compute)
end
Truth.report
