# frozen_string_literal: true

require_relative "engine"
require_relative "formats"
require_relative "output"

module Pf2c
  # Where a recording ends up. It is checked before the work starts, so that no run is wasted on a typo.
  class Destination
    GET_FLAGS = 3 # F_GETFL
    WRITE_FLAGS = File::WRONLY | File::RDWR

    attr_reader :path

    # `out` is nil, a path or an IO.
    def initialize(out, format, fallback_format)
      # Absolute, because the program may change its directory.
      @path = File.absolute_path(out) if out.is_a?(String)
      @out = @path || out
      @output = Output.new(@out) if @out
      @format = format || Formats.for_name(@output&.path) || fallback_format
      check
    end

    def io? = !@out.nil? && path.nil?

    # Whether chunks go straight to it. Anything else is converted from a spool at the end.
    def spool? = @format == :msgpack && regular_file?

    def converted? = !@out.nil? && !spool?

    def gzip? = spool? && path.to_s.b.downcase.end_with?(".gz")

    def regular_file?
      file = path
      !file.nil? && !file.start_with?("/dev/std", "/dev/fd/", "/proc/") && (File.file?(file) || !File.exist?(file))
    end

    # A spool that other processes can open by its name.
    def shared_spool_path
      return path.to_s if spool?

      regular_file? ? "#{path}.part.msgpack" : File.join(temporary_directory, "pf2c-#{Random.urandom(8).unpack1("H*")}.msgpack")
    end

    def open_spool = spool? ? Native::Spool.open(path.to_s, true) : Native::Spool.temporary(temporary_directory)

    def write(profile)
      profile.write(@out, format: @format) if @out
    end

    private

    def temporary_directory
      candidates = [ENV.fetch("TMPDIR", nil), "/tmp", "/dev/shm", File.dirname(path || ".")].compact
      File.absolute_path(candidates.find { |name| File.directory?(name) && File.writable?(name) } || "/tmp")
    end

    def check
      file = path
      file ? check_path(file) : check_io(@out)
    rescue SystemCallError, IOError => e
      raise Error, @output.failure(e)
    end

    def check_io(io)
      return unless io.respond_to?(:closed?)
      raise IOError, "closed stream" if io.closed?

      # A real IO lets a write of nothing pass, so ask the system how it was opened.
      io.is_a?(IO) ? io.fcntl(GET_FLAGS).nobits?(WRITE_FLAGS) && raise(IOError, "not opened for writing") : io.write("")
    end

    def check_path(file)
      raise Errno::EISDIR if File.directory?(file)
      return File.writable?(file) || raise(Errno::EACCES) if File.exist?(file)

      # Only trying tells for certain: permissions say nothing of a read-only disk, or of a name that is too long.
      File.open(File.realdirpath(file), "wbx") { |probe| File.unlink(probe.path) }
    end
  end
  private_constant :Destination
end
