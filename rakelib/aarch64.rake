# frozen_string_literal: true

require_relative "c_build"

# Builds the programs in spec/aarch64 with Debian's cross compiler, and runs them under qemu-user.
module Aarch64
  extend Rake::FileUtilsExt

  DIRECTORY = "tmp/aarch64"
  # qemu's processor checks return addresses, so that they really are signed. Its own algorithm is the fast one.
  EMULATOR = %w[qemu-aarch64 -cpu max,pauth-impdef=on -L /usr/aarch64-linux-gnu].freeze
  COMPILER = ["aarch64-linux-gnu-gcc", *CBuild::LANGUAGE, *CBuild::WARNINGS, "-O2", "-pthread",
              "-mbranch-protection=standard", "-DPF2C_WITHOUT_LIBDW"].freeze
  SHARED = %w[ext/pf2c/core/base/{buffer,error,fork,index,locks,memory,random,string_pool,table,utf8,vector}.c
              ext/pf2c/{engine/{os,unwind,symbols,hooks},perf}/*.c spec/core/support/unwind_oracle.c].freeze

  def self.check(sources)
    mkdir_p DIRECTORY, verbose: false
    objects = Dir[*SHARED].map { compile(_1) }
    sources.each do |source|
      program = File.join(DIRECTORY, File.basename(source, ".c"))
      sh(*COMPILER, "-o", program, source, *objects, "-lm", verbose: false)
      sh("timeout", "120", *EMULATOR, program, verbose: false)
    end
  end

  def self.compile(source)
    object = File.join(DIRECTORY, "#{File.basename(source, ".c")}.o")
    return object if uptodate?(object, [__FILE__, source, *Dir["{ext/pf2c,spec/core}/**/*.h"]])

    sh(*COMPILER, "-c", source, "-o", object, verbose: false)
    object
  end
end

desc "Run the aarch64 programs under qemu-user (ONLY=word,word chooses files)"
task :aarch64 do
  Aarch64.check(CBuild.chosen("spec/aarch64/*.c"))
end
