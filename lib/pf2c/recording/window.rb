# frozen_string_literal: true

module Pf2c
  # A part of a running recording. The engine keeps its chunks aside, so what came before costs it nothing.
  class Window
    STOP_POLL_S = 0.005
    STOP_POLLS = 6000

    # In microseconds since the epoch.
    attr_reader :from

    def initialize(recording)
      @recording = recording
      @forks = ProcessHooks.forks
      @id = Native::Sampler.open_window
      @from = now
    end

    def close
      Native::Sampler.refresh
      id = @id
      to = now
      bytes = Native::Sampler.close_window(id) if id
      # What a child has recorded is in the file alone.
      bytes = bytes_from_file if bytes.nil? || @forks != ProcessHooks.forks
      Profile.send(:from_bytes, bytes, window: [from, to])
    end

    private

    # Also once another thread has stopped the recording, or while it does.
    def bytes_from_file
      STOP_POLLS.times do
        bytes = @recording.bytes_since(from)
        return bytes if bytes

        sleep STOP_POLL_S
      rescue Error
        raise if @recording.running?
      end
      raise Error, "the recording that the block ran in is gone"
    end

    def now = Process.clock_gettime(Process::CLOCK_REALTIME, :microsecond)
  end
  private_constant :Window
end
