# frozen_string_literal: true

require_relative "engine"
require_relative "process_hooks"
require_relative "profile"

module Pf2c
  # A part of a running recording. The engine keeps its chunks aside, so what came before costs it nothing.
  class Window
    # In microseconds since the epoch.
    attr_reader :from

    def initialize(recording)
      @recording = recording
      @forks = ProcessHooks.forks
      @tap = Native::Tap.open
      @from = now
    end

    def close
      Native::Sampler.collect_garbage(false)
      tap = @tap
      to = now
      bytes = Native::Tap.close(tap) if tap
      # What a child has recorded is in the file alone.
      bytes = @recording.bytes_since(from) if bytes.nil? || @forks != ProcessHooks.forks
      Profile.send(:from_bytes, bytes, window: [from, to])
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_REALTIME, :microsecond)
  end
  private_constant :Window
end
