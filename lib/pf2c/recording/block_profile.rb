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
        @work.call
        returned = true
      ensure
        profile = finish(raises: returned)
      end
      profile
    end

    private

    def begin_recording
      outer = @outer = Recording.current
      return open_window(outer) if outer

      # A directory that is configured for the whole program is not meant for a block.
      is_for_program = @options.rotate_s && !@options.keyword?(:rotate_s)
      @own = Recording.prepare(is_for_program ? @options.without_configured_output : @options, FALLBACK_FORMAT)
      @own&.start
    rescue Error
      raise if @outer || !Recording.current

      retry # another thread was quicker
    end

    # An output that a variable or the config file names belongs to the running recording, not to this block.
    def open_window(outer)
      options = @options.without_configured_output
      @destination = Destination.new(options.out, options.format, FALLBACK_FORMAT)
      Thread.handle_interrupt(Object => :never) { @window = outer.open_window }
    end

    def finish(raises:)
      outer = @outer
      window = @window
      return @own&.stop_wherever_it_is unless outer && window

      outer.close_window(window).tap { |profile| @destination.write(profile) }
    rescue Error
      raise if raises
    ensure
      # A trap handler can raise in the middle of stopping.
      Recording.stop if @own&.running?
    end
  end
  private_constant :BlockProfile
end
