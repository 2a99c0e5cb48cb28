# A SoapySDR driver. It has this folder to itself, since SoapySDR loads all that a folder holds.
shared_module('synthetic-receiver', 'synthetic_receiver.cpp', dependencies: soapy, name_prefix: '')
