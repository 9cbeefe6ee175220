// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity ^0.8.20;

/// A sample for `txguard audit`: `withdraw` is locked, but `give` is not.
contract Vault {
    mapping(address => uint256) private owed;
    bool private busy;

    modifier locked() {
        require(!busy, "busy");
        busy = true;
        _;
        busy = false;
    }

    function deposit() external payable {
        owed[msg.sender] += msg.value;
    }

    function withdraw() external locked {
        (bool sent, ) = msg.sender.call{value: owed[msg.sender]}("");
        require(sent, "not sent");
        owed[msg.sender] = 0;
    }

    function give(address to, uint256 amount) external {
        require(owed[msg.sender] >= amount, "too much");
        owed[msg.sender] -= amount;
        owed[to] += amount;
    }
}
