# frozen_string_literal: true

require_relative "destination"
require_relative "engine"
require_relative "extras"
require_relative "process_hooks"
require_relative "profile"
require_relative "startup"

module Pf2c
  # One recording, as this process takes part in it. The engine holds the one that is running.
  class Recording
    Sampler = Native::Sampler
    STOP_POLL_S = 0.005
    STOP_POLLS = 6000
    WINDOW_CUT_SHORT = "The recording ended before a Pf2c.profile block inside it, whose profile is cut short."
    OTHERS_GO_ON = "Other processes were still recording when this profile ended; their last samples are not in it."
    FILE_IS_SHARED = "Another process was recording into this file already, so its samples were kept."

    class << self
      def prepare(options, fallback_format)
        raise Error, "the profiler is already running" if Sampler.running?

        destination = Destination.new(options.out, options.format, fallback_format)
        new(options, destination, spool_path: destination.spool_path)
      end

      def current = (Sampler.recording if Sampler.running?)

      # A Timeout or a Thread#kill waits until the profile is safe.
      def stop
        Thread.handle_interrupt(Object => :never) do
          Sampler.recording&.note_what_goes_on
          halt(keeps_gvl: false).finish
        end
      end

      # Stops the running recording, if any, where there is nobody to raise to. Returns it, to be resumed.
      def pause(saves: true)
        return unless Sampler.running? && Ractor.current == Ractor.main

        halt(keeps_gvl: true).tap { |recording| recording.save_quietly if saves }
      rescue Error
        nil # another thread has just stopped it
      end

      def follow_into_child = Sampler.disown&.continue_in_child

      private

      def halt(keeps_gvl:)
        Sampler.collect_garbage(true)
        recording, unwritten, failure, answers = Sampler.stop(keeps_gvl)
        recording.halted(unwritten, failure, answers)
      end
    end

    attr_reader :options, :spool_path

    # Without a `spool_path` the file has no name. A recording that `joins` leaves what is in it.
    def initialize(options, destination, spool_path:, joins: false)
      @options = options
      @destination = destination
      @spool_path = spool_path
      @spool = spool_path ? Native::Spool.open(spool_path, !joins) : Native::Spool.temporary(destination.scratch)
      @root = !joins
      @unwritten = "".b
      @windows = 0
    end

    def start
      Extras.install(options)
      is_shared = @root && @spool.busy_elsewhere?
      run(truncate: @root && !is_shared)
      Sampler.notice(FILE_IS_SHARED) if is_shared
      self
    rescue Error
      # The recording of a thread that was quicker may be using the same file.
      @keeps_spool = Sampler.recording&.spool_path == spool_path
      discard_spool
      raise
    end

    def running? = Sampler.running? && Sampler.recording.equal?(self)

    # Runs the block, which calls #profile_between, as a window on this recording.
    def watched
      @windows += 1
      yield
    ensure
      @windows -= 1
    end

    # Also once another thread has stopped the recording, or while it does.
    def profile_between(from, to)
      STOP_POLLS.times do
        bytes = @bytes || (Sampler.snapshot if running?)
        return Profile.send(:from_bytes, bytes, window: [from, to]) if bytes

        sleep STOP_POLL_S
      rescue Error
        raise if running?
      end
      raise Error, "the recording that the block ran in is gone"
    end

    # After a failed exec, in a daemon, or in a child.
    def resume
      @destination.take_back
      run(truncate: false)
    rescue Error
      nil # the program has started a recording of its own meanwhile, or the system refuses
    end

    def continue_in_child
      @root = false
      @unwritten = "".b
      @failure = nil
      return resume if @options.children

      @bytes = load_bytes if @windows.positive?
      @spool.close
    end

    def note_what_goes_on
      Sampler.notice(WINDOW_CUT_SHORT) if @windows.positive?
      # A file gets what other processes record later; an IO or a Profile cannot.
      Sampler.notice(OTHERS_GO_ON) if @destination.path.nil? && @spool.busy_elsewhere?
    end

    def halted(unwritten, failure, answers)
      @unwritten << unwritten
      @hangs = !answers
      @failure = failure if failure && (@destination.spool? || @hangs)
      self
    end

    def finish
      profile = @profile = Profile.send(:from_bytes, @bytes = load_bytes)
      convert(profile) if converts?
      raise WriteError.new("cannot write #{Output.printable(@failure)}", profile:) if @failure

      profile
    ensure
      discard_spool
    end

    # The block of Pf2c.profile may itself have stopped it, or have returned in a child that is not followed.
    def stop_wherever_it_is = running? ? Recording.stop : @profile

    def save_quietly
      convert(Profile.send(:from_bytes, load_bytes)) if converts?
    rescue Error
      nil # the spool stays, and can be reported on
    end

    def discard_spool
      path = @spool_path
      File.unlink(path) if path && @destination.converted? && !@keeps_spool && !@spool.busy_elsewhere?
    rescue SystemCallError
      nil # another process ended at the same moment
    ensure
      @spool.close
    end

    private

    def run(truncate:)
      ProcessHooks.install
      Sampler.start(self, @spool, Startup.settings(@options).merge(truncate:, gzip: Output.new(spool_path || "").gzip?))
      Startup.adopt_threads(@options.threads)
      Sampler.begin_counting
    end

    # The first process converts, so that its caller finds the file; and the last, so that nothing is missing from it.
    # An IO belongs to the first alone.
    def converts?
      @destination.converted? && (@root || (!@destination.path.nil? && !@spool.busy_elsewhere?))
    end

    def convert(profile)
      @keeps_spool = true
      @destination.write(profile)
      @keeps_spool = false
    end

    def load_bytes
      @hangs ? @unwritten : @spool.read << @unwritten
    rescue Error => e
      @failure = e.message
      @unwritten
    end
  end
  private_constant :Recording
end
