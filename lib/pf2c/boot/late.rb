# frozen_string_literal: true

module Pf2c
  # Loads a file of pf2c's when it is first needed, so that a plain recording does not pay for parsing it. Such a file
  # defines one constant of Pf2c, which is named after it, and changes nothing else. It may use require_relative only
  # for what `require "pf2c"` has loaded already, and must get anything else through Late.
  module Late
    ROOT = File.dirname(__dir__.to_s)
    # Each file that may be needed late, by directory. A name is a pattern.
    FILES = { "heap" => %w[*.rb], "input" => %w[pf2prof.rb], "output" => %w[spelling.rb],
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

      # A recording may be started or stopped in a trap handler, which can take no lock, and cannot wait for the code
      # that it has interrupted. So each caller that misses the constant builds its own, and the first to finish wins.
      def require(name)
        constant = File.basename(name).split("_").map(&:capitalize).join.to_sym
        return if Pf2c.const_defined?(constant, false)

        path = "#{ROOT}/#{name}.rb"
        source = files(File.dirname(name)).fetch(File.basename(path)).dup.force_encoding(Encoding::UTF_8)
        return unless Native.define_once(constant, build(constant, source, path))

        Pf2c.private_constant(constant)
        $LOADED_FEATURES << path
      end

      private

      # The file's `module Pf2c` opens a new module inside `scope`. It sees the real one's constants too, since text
      # that is evaluated here is nested in that.
      def build(constant, source, path)
        scope = Module.new
        scope.module_eval(source, path, 1)
        scope.send(:remove_const, :Pf2c).send(:remove_const, constant)
      end
    end
  end
  private_constant :Late
end
