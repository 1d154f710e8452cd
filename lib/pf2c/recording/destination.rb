# frozen_string_literal: true

require_relative "../boot/engine"
require_relative "../output/formats"
require_relative "../boot/late"
require_relative "../output/output"

module Pf2c
  # Where a recording ends up. It is checked before the work starts, so that no run is wasted on a typo.
  class Destination
    Paths = Native::Paths
    DEFAULT_OUT = "profile.msgpack"
    DEFAULT_DIRECTORY = "profiles"
    GET_FLAGS = 3 # F_GETFL
    WRITE_FLAGS = File::WRONLY | File::RDWR

    class << self
      def for(options, fallback_format)
        options.rotate_s ? series.create(options) : new(options.out, options.format, fallback_format)
      end

      # A whole program is saved even if no `out` is given.
      def for_program(options)
        return series.create(options, default_out: DEFAULT_DIRECTORY) if options.rotate_s

        new(options.out || DEFAULT_OUT, options.format, :msgpack)
      end

      # For a program that another one has started.
      def joining(spool_path, options)
        (series.join(spool_path, options) if options.rotate_s) || new(options.out, options.format, :msgpack)
      end

      private

      def series
        Late.require("recording/series")
        Series
      end
    end

    attr_reader :path, :format

    # `out` is nil, a path or an IO.
    def initialize(out, format, fallback_format)
      # Absolute, because the program may change its directory.
      @path = File.absolute_path(out) if out.is_a?(String)
      @out = @path || out
      @format = format || Formats.for_name(@out && Output.new(@out).path) || fallback_format
      check
    end

    # Whether chunks go straight to it. Anything else is converted from a spool at the end.
    def spool? = @format == :msgpack && regular_file?

    def converted? = !@out.nil? && !spool?

    # Whether writing it may wait for a reader.
    def may_stall? = !regular_file?

    def regular_file?
      file = path
      return false if file.nil? || file.start_with?("/dev/std", "/proc/") || Output.new(file).descriptor

      [:file, nil].include?(Paths.kind(file))
    end

    # The file that chunks go to. Beside a converted one, so that a killed process leaves it where it is looked for.
    def spool_path
      return path if spool?

      "#{path}.#{Process.pid}.msgpack" if regular_file? && Paths.writable?(File.dirname(path.to_s))
    end

    # A spool that has a name, so that child programs can open it.
    def shared_spool_path = spool_path || File.join(scratch, "pf2c-#{Random.urandom(8).unpack1("H*")}.msgpack")

    # A directory for temporary files.
    def scratch
      candidates = [ENV.fetch("TMPDIR", nil), "/tmp", "/dev/shm", "."].compact
      File.absolute_path(candidates.find { |name| Paths.kind(name) == :directory && Paths.writable?(name) } || "/tmp")
    end

    # A recording that is converted shares the spool of any other that goes to the same file.
    def open_spool(name, role)
      return Native::Spool.temporary(scratch) unless name
      return Native::Spool.beside(path.to_s) if role == :leads && converted? && name == spool_path

      Native::Spool.open(name, role != :joins)
    end

    # A Series gives the chunks of its earlier files here. One file has none beside its spool.
    def read_back(_since) = nil

    def rotation = nil

    def write(profile)
      return unless @out

      @position = position
      profile.write(@out, format: @format)
    end

    # An IO that was written for an exec that failed is to hold one document in the end, not two.
    def take_back
      start = @position or return
      @position = nil
      @out.truncate(start)
      @out.seek(start)
    rescue SystemCallError, IOError
      nil
    end

    private

    def position
      @out.pos if path.nil? && @out.respond_to?(:truncate) && @out.respond_to?(:seek)
    rescue SystemCallError, IOError
      nil
    end

    def check
      file = path
      file ? check_path(file) : check_io(@out)
    rescue SystemCallError, IOError => e
      raise Error, Output.new(@out).failure(e)
    end

    def check_io(io)
      return unless io.respond_to?(:closed?)
      raise IOError, "closed stream" if io.closed?
      # A real IO lets a write of nothing pass, so ask the system how it was opened.
      return io.write("") unless io.is_a?(IO)

      raise IOError, "not opened for writing" if io.fcntl(GET_FLAGS, 0).nobits?(WRITE_FLAGS)
    end

    def check_path(file)
      kind = Paths.kind(file)
      raise Errno::EISDIR if kind == :directory

      # Another command may have put the file aside since.
      is_writable = kind && Paths.writable?(file)
      return is_writable || raise(Errno::EACCES) unless is_writable.nil?

      # Only trying tells for certain: permissions say nothing of a read-only disk, or of a name that is too long.
      # Not under the name itself, which another process may be about to record into.
      real = Paths.link(file) ? File.realdirpath(file) : file
      probe = ".pf2c-#{Random.urandom(8).unpack1("H*")}".ljust(File.basename(real).bytesize, "_")
      Paths.try_creating(File.join(File.dirname(real), probe))
    end
  end
  private_constant :Destination
end
