# frozen_string_literal: true

require_relative "../errors"

module Pf2c
  # Where a report goes: an IO, or a path. A regular file appears whole or not at all.
  class Output
    DESCRIPTOR_PATH = %r{\A/(?:dev|proc/self)/fd/(\d{1,9})\z}
    STANDARD_DESCRIPTORS = { "/dev/stdout" => 1, "/dev/stderr" => 2 }.freeze

    # Hands bytes to an IO in the IO's own encoding, so that it does not try to convert them.
    class Bytes
      def initialize(io)
        @io = io
        @encoding = (io.external_encoding if io.respond_to?(:external_encoding)) || Encoding::BINARY
      end

      def write(bytes) = @io.write(bytes.dup.force_encoding(@encoding))

      # Frees the string at once. That takes IO#syswrite, because IO#write leaves a shared copy until the next GC.
      def write_and_free(bytes)
        return write(bytes) unless @io.is_a?(IO) && IO.equal?(@io.method(:write).owner)

        @io.flush
        written = @io.syswrite(bytes)
        write(bytes.byteslice(written..) || "") if written < bytes.bytesize
        bytes.clear
      end
    end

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
    end

    def gzip? = path.to_s.b.downcase.end_with?(".gz")

    # The number of the open file that the path stands for, as /dev/stdout does. Opening such a path afresh would start
    # at the top of a redirected file, and fails for a socket.
    def descriptor
      file = path.to_s
      names = [file.b]
      names << File.readlink(file).b if File.symlink?(file)
      names.filter_map { |name| STANDARD_DESCRIPTORS[name] || name[DESCRIPTOR_PATH, 1]&.to_i }.first
    end

    # Yields something to write bytes to.
    def open(&)
      return write_to(@io, &) if @io

      file = path.to_s
      number = descriptor
      return write_to_descriptor(number, &) if number
      return write_in_place(file, &) if File.exist?(file) && !File.file?(file)

      replace(File.realdirpath(file), &)
    end

    def failure(error) = "cannot write #{Output.printable(path || "the profile")}: #{Output.reason(error)}"

    private

    def write_to(io)
      yield Bytes.new(io)
      io.flush if io.respond_to?(:flush)
    end

    def write_to_descriptor(descriptor, &)
      $stdout.flush if descriptor == 1 && $stdout.respond_to?(:flush)
      io = IO.for_fd(descriptor, "wb", autoclose: false)
      io.sync = true
      write_to(io, &)
    end

    def write_in_place(file, &) = File.open(file, "wb") { |io| write_to(io, &) }

    # A file that cannot be replaced is opened instead, which either works or gives the true reason.
    def replace(file, &)
      directory = File.dirname(file)
      return write_in_place(file, &) if File.exist?(file) && !(File.writable?(file) && File.writable?(directory))

      write_and_rename(File.join(directory, ".pf2c-#{Random.urandom(8).unpack1("H*")}.tmp"), file, &)
    end

    def write_and_rename(temporary, file, &)
      File.open(temporary, "wbx") do |io|
        io.chmod(File.stat(file).mode & 0o777) if File.exist?(file)
        write_to(io, &)
      end
      File.rename(temporary, file)
    ensure
      File.unlink(temporary) if File.exist?(temporary)
    end
  end
  private_constant :Output
end
