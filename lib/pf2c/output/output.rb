# frozen_string_literal: true

require_relative "../errors"
require_relative "sink"

module Pf2c
  # Where a report goes: an IO, or a path. A regular file appears whole or not at all.
  class Output
    DESCRIPTOR_PATH = %r{\A/(?:dev|proc/self)/fd/(\d{1,9})\z}
    STANDARD_DESCRIPTORS = { "/dev/stdout" => 1, "/dev/stderr" => 2 }.freeze
    FIFO_POLL_S = 0.02

    class << self
      # One line of valid UTF-8 that cannot drive a terminal. A no-break space, which looks like a space, shows too.
      def printable(text)
        text.to_s.dup.force_encoding(Encoding::UTF_8)
            .scrub { |bytes| bytes.dump[1..-2].to_s }
            .gsub(/[[:cntrl:]\u00a0]/) { |character| character.dump[1..-2].to_s }
      end

      # In double quotes, and cut short, for a message.
      def quoted(value) = "\"#{printable(value).sub(/\A(.{60}).+/, '\1...')}\""

      # The cause of an error, without the C function and the path that Ruby adds to the system's text.
      def reason(error)
        return SystemCallError.new(error.errno).message if error.is_a?(SystemCallError)

        printable(error.message.b.lines.first&.chomp)
      end
    end

    # The name of the file, if it has one.
    attr_reader :path

    def initialize(target)
      # A Pathname has #write too, but it replaces the file each time.
      is_path = target.is_a?(String) || (target.respond_to?(:to_path) && !target.respond_to?(:flush))
      raise Error, "expected a path or an IO, not #{target.inspect}" unless is_path || target.respond_to?(:write)

      @io = is_path ? nil : target
      @path = target.respond_to?(:to_path) ? target.to_path : (target if is_path)
      @faults = Faults.new
    end

    def gzip? = path.to_s.b.downcase.end_with?(".gz")

    # The number of the open file that the path stands for, as /dev/stdout does. Opening such a path afresh would start
    # at the top of a redirected file, and fails for a socket.
    def descriptor
      file = path.to_s
      names = [file.b, Native::Paths.link(file)].compact
      names.filter_map { |name| STANDARD_DESCRIPTORS[name] || name[DESCRIPTOR_PATH, 1]&.to_i }.first
    end

    # Yields a Sink.
    def open(&block)
      Native.surviving_size_limit { @io ? write_to(@io, &block) : open_path(path.to_s, &block) }
    end

    # Whether the exception came of writing here, and not from Timeout, another thread or a trap handler.
    def caused?(error) = @faults.include?(error)

    def failure(error) = "cannot write #{Output.printable(path || "the profile")}: #{Output.reason(error)}"

    private

    def open_path(file, &)
      number = @faults.watch { descriptor }
      return write_to_descriptor(number, &) if number

      real = @faults.watch { File.realdirpath(file) } if File.file?(file) || !File.exist?(file)
      real && replaceable?(real) ? replace(real, &) : write_in_place(file, &)
    end

    def write_to(io)
      sink = Sink.new(io, @faults)
      yield sink
      sink.flush
    end

    def write_to_descriptor(descriptor, &)
      Sink.new($stdout, @faults).flush if descriptor == 1
      write_to(@faults.watch { IO.for_fd(descriptor, "wb", autoclose: false) }, &)
    end

    def write_in_place(file, &)
      io = nil #: File?
      # A FIFO cannot be opened until it has a reader. The wait is here, where any interrupt gets through.
      sleep FIFO_POLL_S until @faults.watch { io = open_without_waiting(file) }
      write_to(io, &)
    ensure
      @faults.watch { io&.close }
    end

    def open_without_waiting(file)
      File.new(file, File::WRONLY | File::CREAT | File::TRUNC | File::NONBLOCK, binmode: true)
    rescue Errno::ENXIO
      raise unless File.pipe?(file)
    end

    # A file that cannot be replaced is opened instead, which either works or gives the true reason.
    def replaceable?(file) = !File.exist?(file) || (File.writable?(file) && File.writable?(File.dirname(file)))

    def replace(file, &)
      temporary = File.join(File.dirname(file), ".pf2c-#{Random.urandom(8).unpack1("H*")}.tmp")
      io = nil #: File?
      @faults.watch do
        io = File.new(temporary, "wbx")
        io&.chmod(File.stat(file).mode & 0o777) if File.exist?(file)
      end
      write_to(io, &)
      @faults.watch { io&.close || File.rename(temporary, file) }
    ensure
      Thread.handle_interrupt(Object => :never) do
        @faults.watch { File.unlink(temporary) } if temporary && File.exist?(temporary)
        @faults.watch { io&.close }
      end
    end
  end
  private_constant :Output
end
