# frozen_string_literal: true

# All of the work is done by children that each live for a millisecond or two.
require_relative "truth"

def phase_load = Truth.compute(20_000)
def phase_save = Truth.compute(60_000)

Truth.repeat do
  child = fork do
    %i[phase_load phase_save].each { |phase| Truth.time(:cpu, phase) }
    Truth.report
    exit!(true)
  end
  Process.wait(child)
end
