# frozen_string_literal: true

# One phase is a long C call that keeps the GVL, during which the VM runs no postponed job.
require "digest"
require_relative "truth"

def phase_digest(bytes) = Digest::SHA256.digest(bytes)
def phase_ruby = Truth.compute(3_000_000)

bytes = "x" * 30_000_000
Truth.repeat do
  Truth.time(:cpu, :phase_digest, bytes)
  Truth.time(:cpu, :phase_ruby)
end
Truth.report
