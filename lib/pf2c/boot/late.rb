# frozen_string_literal: true

module Pf2c
  # Loads a file of pf2c's when it is first needed, so that a plain recording does not pay for parsing it. Such a file
  # may use require_relative only for what `require "pf2c"` has loaded already, and must get anything else through Late.
  module Late
    ROOT = File.dirname(__dir__.to_s)
    # Each file that may be needed late, by directory. A name is a pattern.
    FILES = { "heap" => %w[*.rb], "input" => %w[pf2prof.rb],
              "options" => %w[config_file.rb], "output" => %w[spelling.rb],
              "viewer" => %w[viewer.rb *.js *.css *.html],
              "recording" => %w[require_markers.rb series.rb signal_hooks.rb window.rb] }.freeze

    @files = {}

    class << self
      # The bytes of a directory's FILES, by name. They are read once, when pf2c loads: after chroot or setuid the
      # program may not be able to reach them.
      def files(directory)
        @files[directory] ||=
          FILES.fetch(directory).map { Native.read_files("#{ROOT}/#{directory}", _1) }.reduce(:merge)
      end

      def read_ahead = FILES.each_key { files(_1) }

      # A recording may be started or stopped in a trap handler, where require cannot take its lock.
      def require(name)
        require_relative "../#{name}"
      rescue ThreadError, LoadError, SystemCallError
        path = "#{ROOT}/#{name}.rb"
        return if $LOADED_FEATURES.include?(path)

        source = files(File.dirname(name)).fetch(File.basename(path)).dup.force_encoding(Encoding::UTF_8)
        RubyVM::InstructionSequence.compile(source, path, path).eval
        $LOADED_FEATURES << path
      end
    end
  end
  private_constant :Late
end
