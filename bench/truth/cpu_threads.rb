# frozen_string_literal: true

# Three threads take turns with the GVL. Their waits for it must not count as CPU time.
require_relative "truth"

def phase_busy = Truth.compute(3_000_000)
def phase_steady = Truth.compute(900_000)
def phase_light = Truth.compute(300_000)

threads = { phase_busy: nil, phase_steady: 0.002, phase_light: 0.002 }.map do |phase, pause|
  Thread.new do
    Truth.repeat do
      Truth.time(:cpu, phase)
      sleep pause if pause
    end
  end
end
threads.each(&:join)
Truth.report
