# frozen_string_literal: true

# Bursts of about a millisecond between sleeps, however fast the Ruby is.
require_relative "truth"

def work_for(seconds)
  finish = Truth.now + seconds
  Truth.compute(1000) until Truth.now >= finish
end

def phase_begin = work_for(0.0003)
def phase_middle = work_for(0.0004)
def phase_end = work_for(0.0004)

Truth.repeat(share: 2) do
  %i[phase_begin phase_middle phase_end].each { |phase| Truth.time(:cpu, phase) }
  sleep 0.001
end
Truth.report
