# frozen_string_literal: true

require_relative "destination"
require_relative "../boot/engine"
require_relative "extras"
require_relative "../boot/late"
require_relative "loss_report"
require_relative "process_hooks"
require_relative "../profile"
require_relative "standby"
require_relative "startup"
require_relative "stopping"

module Pf2c
  # One recording, as this process takes part in it. The engine holds the one that is running.
  class Recording
    extend Stopping

    Sampler = Native::Sampler
    WINDOW_CUT_SHORT = "The recording ended before a Pf2c.profile block inside it, whose profile is cut short."
    OTHERS_GO_ON = "Other processes were still recording when this profile ended; their last samples are not in it."
    FILE_IS_SHARED = "Another process was recording into this file already, so its samples were kept."

    class << self
      def prepare(options, fallback_format)
        raise Error, "the profiler is already running" if Sampler.running?

        options = options.without_configured_output if options.toggle_signal
        Extras.check(options)
        destination = Destination.for(options, fallback_format)
        new(options, destination, spool_path: destination.spool_path)
      end

      def current = (Sampler.recording if Sampler.running?)

      def snapshot
        Sampler.refresh
        recording = current or raise Error, "the profiler is not running"
        Profile.send(:from_bytes, recording.bytes_so_far)
      end

      def follow_into_child = Sampler.disown&.continue_in_child
    end

    attr_reader :options, :spool_path

    # Without a `spool_path` the file has no name. A recording that :leads replaces the file; one that :joins leaves
    # what is in it; and one that :adds does so too, makes it if need be, and never removes it.
    def initialize(options, destination, spool_path:, role: :leads)
      @options = options
      @destination = destination
      @spool = destination.open_spool(spool_path, role)
      @spool_path = @spool.path || spool_path
      LossReport.address&.then { @spool.report_to(_1) } unless role == :leads
      @role = role
      @root = role != :joins
      @unwritten = "".b
      @windows = []
    end

    def start
      Extras.install(options)
      is_shared = @role == :leads && @spool.open_elsewhere?
      run(truncate: @role == :leads)
      Sampler.notice(FILE_IS_SHARED) if is_shared
      self
    rescue Error
      # The recording of a thread that was quicker may be using the same file.
      @keeps_spool = Sampler.recording&.spool_path == spool_path
      discard_spool
      raise
    end

    def running? = Sampler.running? && Sampler.recording.equal?(self)

    def open_window
      Late.require("recording/window")
      window = Window.new(self)
      @windows << window
      Sampler.sample_every_unit(true)
      window
    end

    def close_window(window)
      window.close
    ensure
      @windows.delete(window)
      Sampler.sample_every_unit(@windows.any?) if running?
    end

    # The files are read second: a chunk that is written in between is in both, and counts once.
    def bytes_so_far(since = nil)
      bytes = Sampler.snapshot
      earlier = @destination.read_back(since)
      earlier ? earlier << bytes : bytes
    end

    # Nil while another thread is stopping the recording.
    def bytes_since(from) = @bytes || (bytes_so_far(from) if running?)

    # After a failed exec, in a daemon, or in a child.
    def resume
      @destination.take_back
      run(truncate: false)
    rescue Error => e
      # The program may have started a recording of its own meanwhile.
      LossReport.tell(e) unless @role == :leads || Sampler.running?
    end

    def continue_in_child
      @root = false
      @unwritten = "".b
      @failure = nil
      return resume if @options.children

      keep_bytes_for_windows
      @spool.close
    end

    def keep_bytes_for_windows = (@bytes = load_bytes if @windows.any?)

    def note_what_goes_on
      Sampler.notice(WINDOW_CUT_SHORT) if @windows.any?
      # A file gets what other processes record later; an IO or a Profile cannot.
      Sampler.notice(OTHERS_GO_ON) if @destination.path.nil? && @spool.busy_elsewhere?
    end

    def halted(unwritten, failure, answers)
      @unwritten << unwritten
      @hangs = !answers
      @failure = failure if failure && (@destination.spool? || @hangs)
      self
    end

    def take_profile
      @profile = Profile.send(:from_bytes, @bytes = load_bytes)
      @keeps_spool = converts?
    end

    def finish
      profile = @profile
      convert(profile) if profile && @keeps_spool && !(@hangs && spool_path)
      raise WriteError.new("cannot write #{Output.printable(@failure)}", profile:) if @failure

      profile
    end

    # The block of Pf2c.profile may itself have stopped it, or have returned in a child that is not followed.
    def stop_wherever_it_is = running? ? Recording.stop : @profile

    def save_quietly
      return unless (@keeps_spool = converts?) && !(@hangs && spool_path)

      profile = Profile.send(:from_bytes, load_bytes)
      # The caller has put interrupts off, but a pipe may never be read.
      Thread.handle_interrupt(Exception => @destination.may_stall? ? :immediate : :never) { convert(profile) }
    rescue Error
      nil # the spool stays, and can be reported on
    end

    def discard_spool
      path = @spool_path
      is_spent = @destination.converted? && !@keeps_spool && @role != :adds
      File.unlink(path) if path && is_spent && !@spool.busy_elsewhere? && !@spool.open_elsewhere?
    rescue SystemCallError
      nil # another process ended at the same moment
    ensure
      @spool.close
    end

    private

    def run(truncate:)
      ProcessHooks.install
      gzip = Output.new(spool_path || "").gzip?
      Sampler.start(self, @spool, Startup.settings(@options).merge(truncate:, gzip:, toggled: @role == :adds))
      Startup.adopt_threads(@options.threads)
      Sampler.begin_counting
    end

    # The first process converts, so that its caller finds the file; and the last, so that nothing is missing from it.
    # An IO belongs to the first alone.
    def converts?
      @destination.converted? && (@root || (!@destination.path.nil? && !@spool.busy_elsewhere?))
    end

    def convert(profile)
      @destination.write(profile)
      @destination.write(Profile.send(:from_bytes, load_bytes)) while overtaken?
      @keeps_spool = false
    rescue WriteError => e
      raise unless spool_path

      raise WriteError.new("#{e.message}; the recording is in #{Output.printable(spool_path)}", profile:)
    end

    # Another process has ended since the spool was read, so this one may just have written over a fuller profile.
    def overtaken? = spool_size != @size_read && !@destination.may_stall? && !@spool.busy_elsewhere?

    def spool_size = spool_path&.then { File.size?(_1) }

    def load_bytes
      return @unwritten if @hangs

      @size_read = spool_size
      earlier = @destination.read_back(@windows.first&.from)
      (earlier ? earlier << @spool.read : @spool.read) << @unwritten
    rescue Error => e
      @failure = e.message
      @unwritten
    end
  end
  private_constant :Recording
end
