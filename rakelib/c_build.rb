# frozen_string_literal: true

require "etc"
require "rake"

# Builds the Ruby-free C code into programs under tmp/, with one set of sanitizers. It compiles only what changed.
class CBuild
  include Rake::FileUtilsExt

  # spec/core/support/fake_vm.c stands in for the rest of engine/cruby, and for the table of sources.
  RUBY_FREE = %w[{core,reader,perf}/**/*
                 engine/{os,unwind,symbols,hooks,recording,live,sampler,portable,drain,attach}/*
                 engine/{*,cruby/facts} engine/heapdump/{dump_output,dump_process,word_map}].freeze
  LANGUAGE = %w[-std=gnu11 -D_GNU_SOURCE -Iext/pf2c -Ispec/core].freeze
  WARNINGS = %w[-Wall -Wextra -Werror -Wno-missing-field-initializers -Wno-unused-parameter
                -Wno-string-concatenation].freeze
  DEBUGGING = %w[-O1 -fno-omit-frame-pointer -fno-sanitize-recover=all -pthread -DPF2C_DEBUG].freeze

  # The paths that contain one of the comma-separated words in ONLY; all of them if it is not set.
  def self.chosen(pattern)
    words = ENV.fetch("ONLY", "").split(",")
    paths = Dir[pattern].select { |path| words.empty? || words.any? { path.include?(_1) } }
    paths.empty? ? abort("No file matches #{pattern}#{" and ONLY" if words.any?}") : paths
  end

  # `without` has the folders of the product that none of the programs links, which are not worth compiling.
  def initialize(name, compiler:, sanitizers:, without: [])
    @directory = File.join("tmp", name)
    @compiler = [compiler, *DEBUGGING, "-fsanitize=#{sanitizers}"]
    @product = Dir["ext/pf2c/{#{RUBY_FREE.join(",")}}.c"] - without.flat_map { Dir["ext/pf2c/#{_1}/**/*.c"] }
  end

  # Links `sources` with what they use of the product and of `support`, and returns the program's path.
  def program(name, sources, support: [], libraries: [])
    path = File.join(@directory, name)
    locked do
      compile(@product + support + sources)
      run(*@compiler, "-o", path, *sources.map { object_of(_1) }, archive(@product + support), *libraries,
          msgpack_library, "-lyaml", "-ldw", "-lelf", "-lz", "-lm")
    end
    path
  end

  private

  def locked
    mkdir_p @directory, verbose: false
    File.open(File.join(@directory, "lock"), "w") do |lock|
      lock.flock(File::LOCK_EX)
      yield
    end
  end

  def compile(sources)
    pending = Queue.new(sources.select { stale?(_1) }).close
    failures = Array.new(Etc.nprocessors) { Thread.new { compile_each(pending) } }.flat_map(&:value)
    abort "Could not compile #{failures.join(", ")}" if failures.any?
  end

  def compile_each(pending)
    Enumerator.produce { pending.pop }.lazy.take_while(&:itself).reject do |source|
      mkdir_p File.dirname(object_of(source)), verbose: false
      # A sanitizer's report needs only lines. The tests of symbols read their own debug information.
      debug = source.start_with?("ext/") ? "-g1" : "-g"
      system(*@compiler, debug, *LANGUAGE, *WARNINGS, "-MMD", "-c", source, "-o", object_of(source))
    end.to_a
  end

  def stale?(source)
    object = object_of(source)
    inputs = File.read(object.ext("d")).split(":", 2).last.delete("\\").split
    [__FILE__, *inputs].any? { File.mtime(_1) > File.mtime(object) }
  rescue Errno::ENOENT
    true
  end

  def archive(sources)
    path = File.join(@directory, "product.a")
    rm_f path, verbose: false
    run "ar", "rcsT", path, *sources.map { object_of(_1) }
    path
  end

  def object_of(source) = File.join(@directory, "objects", source.ext("o"))

  # The library was renamed in version 6.
  def msgpack_library
    `#{@compiler.first} -print-file-name=libmsgpack-c.so`.start_with?("/") ? "-lmsgpack-c" : "-lmsgpackc"
  end

  def run(*command)
    system(*command) or abort "Failed: #{command.first(9).join(" ")} ..."
  end
end
