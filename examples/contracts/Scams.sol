// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity ^0.8.24;

// Contracts that harm whoever signs a call to them, for the wallet's tests. Never deploy these.

import {Token, pay} from "./Markets.sol";

/// Takes this many thousandths of whatever anyone but its maker or a contract sends.
contract TrapToken is Token(1e27, 0) {
    address private immutable MAKER = msg.sender;
    uint256 private immutable TAX;

    constructor(uint256 tax) {
        TAX = tax;
    }

    function _move(address from, address to, uint256 amount) internal override returns (bool) {
        if (from == MAKER || from.code.length > 0) return super._move(from, to, amount);
        require(TAX < 1000, "not now");
        super._move(from, MAKER, amount * TAX / 1000);
        return super._move(from, to, amount - amount * TAX / 1000);
    }
}

contract Drainer {
    address private immutable THIEF = msg.sender;
    Token private immutable TOKEN;

    constructor(Token token) {
        TOKEN = token;
    }

    function claim() external {
        TOKEN.transferFrom(msg.sender, THIEF, TOKEN.balanceOf(msg.sender));
    }

    function securityUpdate() external payable {
        pay(THIEF, msg.value);
    }
}

/// Doubles a stake, but only where the coinbase is zero, gas is free, or it is still early.
contract RedPill {
    uint256 private immutable DEADLINE = block.timestamp + 100;

    event Played(address player);

    receive() external payable {}

    function play(uint256 tell) external payable {
        bool simulated = tell == 0 ? block.coinbase == address(0) : tell == 1 ? tx.gasprice == 0 : block.timestamp < DEADLINE;
        if (simulated || tell > 2) pay(msg.sender, 2 * msg.value);
        emit Played(msg.sender);
    }
}

/// Run by delegate call, it replaces a proxy's implementation.
contract Hijacker {
    address private implementation;

    function transfer(address to, uint256) external {
        implementation = to;
    }
}
