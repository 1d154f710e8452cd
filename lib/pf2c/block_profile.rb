# frozen_string_literal: true

require_relative "destination"
require_relative "recording"

module Pf2c
  # One call of Pf2c.profile: a recording of its own, or a window on the one that is running.
  class BlockProfile
    FALLBACK_FORMAT = :firefox

    def initialize(options, work)
      @options = options
      @work = work
    end

    # The recording is stopped however and wherever this is interrupted. An error of the program's beats one of ours.
    def run
      begin
        begin_recording
        outer = @outer
        outer ? outer.watched { work_from_now } : @work.call
        returned = true
      ensure
        profile = finish(raises: returned)
      end
      profile
    end

    private

    def begin_recording
      @outer = Recording.current
      return @destination = Destination.new(@options.out, @options.format, FALLBACK_FORMAT) if @outer

      @own = Recording.prepare(@options, FALLBACK_FORMAT)
      @own&.start
    rescue Error
      raise if @outer || !Recording.current

      retry # another thread was quicker
    end

    def work_from_now
      @from = microseconds_now
      @work.call
    end

    def finish(raises:)
      outer = @outer
      from = @from
      return @own&.stop_wherever_it_is unless outer && from

      outer.profile_between(from, microseconds_now).tap { |profile| @destination.write(profile) }
    rescue Error
      raise if raises
    ensure
      # A trap handler can raise in the middle of stopping.
      Recording.stop if @own&.running?
    end

    def microseconds_now = Process.clock_gettime(Process::CLOCK_REALTIME, :microsecond)
  end
  private_constant :BlockProfile
end
